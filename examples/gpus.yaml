# Notebooks by day and inference all day, on hosts whose GPUs draw more than the rest of them.
version: 1
hosts:
  - {name: node, count: 4, cpu: 48, memory: 384GiB, gpus: 4, gpu_model: A100, power: [250, 600], gpu_power: [55, 400], boot: 5m}
vms:
  - {name: infer, count: 8, cpu: 4, memory: 32GiB, gpu: 0.4}
  - {name: notebook, count: 12, cpu: 2, memory: 16GiB, gpu: 0.3, arrive: 8h, leave: 18h}
  - {name: train, count: 2, cpu: 24, memory: 192GiB, gpu: 2, arrive: 10h, leave: 22h}
placement: best
duration: 1d
