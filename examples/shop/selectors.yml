selectors:
  - name: critical
    description: Everything that the revenue dashboard reads.
    definition: +exposure:revenue_dashboard

  - name: changed
    description: What a change touches, and everything downstream. Needs a state to compare with.
    definition:
      method: state
      value: modified
      children: true

  - name: marketing_only
    description: The marketing team's marts and their inputs, less what the critical run builds.
    definition:
      union:
        - +group:marketing
        - exclude:
            - method: selector
              value: critical
