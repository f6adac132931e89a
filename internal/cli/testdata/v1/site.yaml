version: 1
proxmox: {url: "https://pve.example.org:8006", restart_containers: true}
history: 1h
all_hosts:
  power: {idle: 110, full: 400}
  off_watts: 5
  boot: 4m
  shutdown: 1m
  reserved_memory: 2
hosts:
  - {id: b, may_sleep: true, wake_on_lan: {mac: "02:00:00:00:00:01", address: "127.0.0.1:9"}}
  - {id: c, maintenance: true, bandwidth: 25Gbit, wake_command: [wake, "{host}"], sleep_command: [halt-host, "{host}"]}
overcommit: {cpu: 4, memory: 1.5}
rules:
  - spare_hosts: 1
  - apart: ["100", "101"]
