version: 1
start: 2024-03-04
duration: 2h
goal: energy
cooldown: 10m
max_moves: 4
moves_per_hour: 20
sites:
  - {name: north, price: 0.22, pue: 1.1, power_cap: 900}
  - {name: south, solar: [0, 400], battery: {capacity: 1kWh, power: 1kW}}
price: 0.15
carbon: {values: [400, 100], period: 2h, forecast: {noise: 5%}}
rack_power_cap: 800
hosts:
  - {name: cold, site: north, count: 2, cpu: 16, memory: 64GiB, power: [100, 250], labels: {rack: r1}, frequencies: [50%, {share: 75%, power: [95, 180]}], governor: ondemand}
  - {name: warm, site: south, count: 2, cpu: 16, memory: 64GiB, power: [100, 250], labels: {rack: r2}, gpus: 2, gpu_model: T4, gpu_power: [10, 70], resources: {licence: 1}}
vms:
  - {name: db, count: 2, cpu: 4, memory: 8GiB, labels: {tier: db}, dirty_rate: 50Mbit/s}
  - {name: infer, count: 1, cpu: 2, memory: 4GiB, gpu: 0.5, gpu_models: [T4], resources: {licence: 1}}
  - {name: spot, count: 2, cpu: 2, memory: 4GiB, spot: true, price: 0.05, bill_every: 1m, boot: 1m, wait: 30m}
rules:
  - {apart: {tier: db}, across: rack, name: replicas}
  - {spread: [spot], at_least: 2, prefer: true}
  - {pin: [infer], where: {rack: r2}}
drain: [{host: cold-0, at: 30m, until: 1h}]
network: {uplink: 5Gbit/s, latency: 10us, site_link: 1Gbit/s, site_latency: 5ms}
flows: flows.csv
migration: {dirty_rate: 10Mbit/s, downtime: 200ms}
checkpoints: {every: 10m, takes: 5s}
jobs: {goal: carbon, slack: 4, span: true, generate: {count: 4, duration: 30m, length: 5m, cores: [2, 4]}}
