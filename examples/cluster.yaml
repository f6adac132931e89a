# A small cluster with a crowded first host, and two databases that should not share one.
version: 1
overcommit: {cpu: 4, memory: 1}
hosts:
  - {id: node-1, cpu: 32, memory: 256, reserved_memory: 8, power: [110, 340], may_sleep: false}
  - {id: node-2, cpu: 32, memory: 256, reserved_memory: 8, power: [110, 340]}
  - {id: node-3, cpu: 32, memory: 256, reserved_memory: 8, power: [110, 340]}
  - {id: node-4, cpu: 16, memory: 128, reserved_memory: 8, power: [70, 210]}
vms:
  - {id: db-1, host: node-1, cpu: 8, memory: 64, cpu_used: 5}
  - {id: db-2, host: node-1, cpu: 8, memory: 64, cpu_used: 3}
  - {id: web-1, host: node-1, cpu: 4, memory: 16, cpu_used: 70%}
  - {id: web-2, host: node-1, cpu: 4, memory: 16, cpu_used: 65%}
  - {id: build, host: node-1, cpu: 16, memory: 32, cpu_used: 9}
  - {id: backup, host: node-1, cpu: 2, memory: 8, cpu_used: 0.2, fixed: it has the tape drive}
  - {id: app, host: node-2, cpu: 8, memory: 32, cpu_used: 4}
  - {id: cache, host: node-2, cpu: 2, memory: 24, cpu_used: 0.5}
  - {id: licence, host: node-3, cpu: 1, memory: 2, cpu_used: 0.1}
  - {id: mail, host: node-4, cpu: 2, memory: 8, cpu_used: 0.4}
rules:
  - apart: [db-1, db-2]
  - together: [app, cache]
  - {pin: [licence], hosts: [node-1, node-3]}
  - spare_hosts: 1
