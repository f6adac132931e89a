# One site has clean, dear power. The other has a dirty grid, solar panels and a battery.
version: 1
sites:
  - {name: north, price: 0.22, carbon: 40, pue: 1.1}
  - name: south
    carbon: [380, 300, 220, 420]
    solar: [0, 0, 0, 400, 1500, 2400, 2400, 1500, 400, 0, 0, 0]
    battery: {capacity: 5kWh, power: 2kW}
price: 0.15
pue: 1.4
hosts:
  - {name: cold, site: north, count: 4, cpu: 16, memory: 64GiB, power: [100, 250]}
  - {name: warm, site: south, count: 8, cpu: 16, memory: 64GiB, power: [100, 250]}
vms:
  - {name: web, cpu: 2, memory: 8GiB}
usage:
  generate: {vms: 72, duration: 2d}
