version: 1
scenario: scenario.yaml
policies: [none]
axes:
  usage.generate.vms: [4]
seeds: 1
