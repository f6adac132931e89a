# Starts the job that would be slowed down most if it ran now, so short jobs go
# first and long ones gain on them as they wait.
#
#   tonnage schedule examples/jobs.csv --policy sjf,examples/policies/pick.star

def pick(jobs, cluster):
    return max(jobs, key = lambda job: (job.waited + 1) / job.duration)
