# Packs each VM onto the host that it leaves fullest.
#
#   tonnage place examples/vms.csv --hosts examples/vms-hosts.csv --policy list,examples/policies/place.star

def place(vm, hosts):
    return max(hosts, key = lambda h: h.fullness)
