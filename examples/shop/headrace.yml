check:
  exemptions:
    - rule: exposures_on_deprecated_models
      match: churn_study
      reason: The study moves to the second version when it is next revised.
      expires: 2035-06-30
