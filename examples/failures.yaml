# Half of these hosts fail about once a day. Placement decides how many VMs are hit.
version: 1
duration: 7d
policy: none
hosts:
  - {name: flaky, count: 8, cpu: 32, memory: 128GiB, power: [100, 250], mtbf: 1d}
  - {name: sound, count: 8, cpu: 32, memory: 128GiB, power: [100, 250], mtbf: 90d}
failures: {repair: 2h, restart: 5m}
reservations:
  policy: fcfs
  generate: {count: 400, duration: 7d, length: 12h, cores: [2, 4, 8]}
placement: isaps
