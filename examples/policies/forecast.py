"""Packs VMs by what each is likely to want: its recent mean, and some standard deviations.

tonnage compare examples/day-night.yaml --policy best,examples/policies/forecast.py:margin=2
"""

import statistics

from tonnage.policy import VM, Host, move, setting, undo

MARGIN = setting("margin", 1.0)
SAMPLES = 12  # an hour


def likely_demand(vm: VM) -> float:
    recent = vm.history[-SAMPLES:] or [1.0]
    mean = statistics.fmean(recent)
    deviation = statistics.fmean((share - mean) ** 2 for share in recent) ** 0.5
    return float(max(vm.usage, mean + MARGIN * deviation) * vm.cores * vm.speed)


def consolidate(hosts: list[Host], vms: list[VM]) -> None:
    demand = {vm: likely_demand(vm) for vm in vms}

    def load(host: Host) -> float:
        return sum(demand[vm] for vm in host.vms) / host.capacity

    def rehome(vm: VM, targets: list[Host]) -> bool:
        room = [h for h in targets if h.fits(vm) and load(h) + demand[vm] / h.capacity < 0.9]
        if room:
            move(vm, max(room, key=load))
        return bool(room)

    for host in hosts:
        for vm in host.vms:
            if load(host) > 1:
                rehome(vm, hosts)

    used = sorted((host for host in hosts if host.vms), key=load)
    for host in used[:1]:
        moved = [vm for vm in host.vms if rehome(vm, used[1:])]
        if host.vms:  # moving only some of them saves nothing
            for _ in moved:
                undo()
