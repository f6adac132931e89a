version: 1
min_hosts_on: 2
hosts:
  - {id: a, cpu: 32, memory: 256, labels: {rack: r1}, gpus: 2, gpu_model: T4, resources: {licence: 2}, own_cpu: 1, own_memory: 4}
  - {id: b, cpu: 32, memory: 256, labels: {rack: r2}, gpus: 2, gpu_model: T4, resources: {licence: 2}}
  - {id: c, cpu: 32, memory: 256, labels: {rack: r3}}
  - {id: d, cpu: 32, memory: 256, labels: {rack: r3}, state: unknown, fenced: true}
vms:
  - {id: db-1, host: a, cpu: 8, memory: 64, labels: {tier: db}}
  - {id: db-2, host: c, cpu: 8, memory: 64, labels: {tier: db}}
  - {id: infer, host: a, cpu: 2, memory: 8, gpu: 0.5, gpu_models: [T4], gpu_devices: [1], resources: {licence: 1}}
stopped:
  - {id: template, host: a}
rules:
  - {apart: {tier: db}, across: rack, name: replicas}
  - {even: [db-1, db-2], at_least: 2, max_skew: 1}
  - {pin: [infer], where: {rack: r1}, prefer: true}
  - {spare_hosts: 1, across: rack}
