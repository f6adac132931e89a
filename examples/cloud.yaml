# Spot VMs use the room until the morning's customers come. Some of those must queue.
version: 1
hosts:
  - {name: node, count: 4, cpu: 16, memory: 64GiB, power: [100, 250]}
vms:
  - {name: spot, count: 12, cpu: 4, memory: 8GiB, spot: true, price: 0.05, bill_every: 1m, boot: 1m}
  - {name: morning, count: 6, cpu: 8, memory: 16GiB, arrive: 8h, leave: 12h30m, price: 0.4, bill_every: 1h, boot: 1m}
  - {name: noon, count: 4, cpu: 8, memory: 16GiB, arrive: 12h, leave: 17h, wait: 2h, price: 0.4, bill_every: 1h, boot: 1m}
duration: 1d
price: 0.2
policy: none
