"""Turns away requests that pay little for their cores, and packs the rest.

tonnage admit examples/bookings.csv --hosts examples/bookings-hosts.csv --policy fcfs,examples/policies/admit.py:floor=0.2
"""

from tonnage.policy import Host, Request, setting

FLOOR = setting("floor", 0.0)  # the least weight for a core and an hour


def admit(request: Request, hosts: list[Host]) -> "Host | None":
    if request.weight < FLOOR * request.cores * request.duration / 3600:
        return None
    return min(hosts, key=lambda host: (host.delay, host.free_cores))
