# Each overload detector with the selector that the paper found best, over all the days.
# Add your own policy to the list. Differences are against the first.
version: 1
scenario: scenario.yaml
policies: [lr-mmt, lrr-mmt, thr-mmt, iqr-mmt, mad-mmt, none, best]
axes:
  usage: planetlab
pool: [usage]
