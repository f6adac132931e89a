# What is saved when each job may start up to so many hours early or late?
version: 1
scenario: scenario.yaml
policies: [none]
axes:
  jobs.path: [jobs-0h.csv, jobs-2h.csv, jobs-4h.csv, jobs-6h.csv, jobs-8h.csv]
compare: jobs.path
seeds: 10
