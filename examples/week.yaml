# A generated week under all four kinds of policy: reservations are admitted, their
# VMs are placed and consolidated, and jobs with deadlines run on what is left.
version: 1
duration: 7d
interval: 15m

hosts:
  - {name: old, count: 6, cpu: 32, memory: 128GiB, power: [160, 420], off_watts: 10, boot: 3m, mtbf: 2d}
  - {name: new, count: 10, cpu: 32, memory: 128GiB, power: [110, 330], off_watts: 8, boot: 2m, mtbf: 90d}
failures: {repair: 2h, restart: 2m}
overcommit: {cpu: 2}

reservations:
  policy: best
  effort: 0.1
  generate: {count: 700, duration: 7d, length: 16h, cores: [2, 4, 8, 16], price: 0.04}
  use: {mean: 35%, swing: 60%, noise: 20%, step: 15m}
placement: isaps:hosts=one-by-one
policy: best
jobs:
  policy: best
  slack: 2
  generate: {count: 2500, duration: 7d, length: 1h, cores: [2, 4, 8, 16], memory_per_core: 4GiB}

# Each list is a day in equal steps: a kWh's price, and its grams of CO2.
price: {values: [0.11, 0.10, 0.12, 0.21, 0.24, 0.18, 0.15, 0.16, 0.23, 0.29, 0.22, 0.14]}
carbon: {values: [390, 400, 410, 380, 290, 210, 180, 220, 340, 450, 440, 410]}
pue: {values: [1.25, 1.3, 1.45, 1.35]}
