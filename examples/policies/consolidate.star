# Relieves hosts above 80 % load, then tries to empty the three quietest.
#
#   tonnage compare examples/day-night.yaml --policy none,thr-mmt,examples/policies/consolidate.star

HIGH = setting("high", 0.8)

def rehome(vm, hosts):
    """Moves a VM to the busiest host that stays under 70 %, if there is one."""
    room = [h for h in hosts if h.usage_with(vm) < 0.7 and h.fits(vm)]
    if room:
        move(vm, max(room, key = lambda h: h.usage))
    return bool(room)

def consolidate(hosts, vms):
    for host in [h for h in hosts if h.usage > HIGH]:
        for vm in sorted(host.vms, key = lambda vm: -vm.demand):
            if host.usage > HIGH:
                rehome(vm, hosts)

    used = sorted([h for h in hosts if h.vms], key = lambda h: h.usage)
    for host in used[:3]:
        moved = [vm for vm in host.vms if rehome(vm, used[3:])]
        if host.vms:  # moving only some of them saves nothing
            for _ in moved:
                undo()
