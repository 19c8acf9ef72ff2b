- id: headrace-check
  name: headrace check
  description: Check a dbt project against its rules, with no warehouse.
  language: python
  entry: headrace check
  # A change to one file can cause a finding in another, so the whole project is checked.
  pass_filenames: false
  require_serial: true
  files: (\.(sql|py|ya?ml|csv|md)|headrace-baseline\.json)$
