# Starts a job unless the grid will be cleaner in an hour, and the job can wait that long.
HOUR = 3600

def pick(jobs, cluster):
    later = cluster.now + HOUR
    for job in jobs:
        if job.deadline == None or later + job.duration > job.deadline or cluster.carbon_at(later) >= cluster.carbon:
            return job
    wait_until(later)
    return None
