# Branch and bound with fixed settings, against settings chosen from the ratings of three other days.
# `tonnage init --study bnb` writes this file beside web.yaml, and says how to make ratings.json.
version: 1
scenario: web.yaml
policies: [bnb, "bnb-cf:ratings=ratings.json", none]
seeds: 3
