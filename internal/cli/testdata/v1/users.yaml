# Who may log in to tonnage serve. tonnage user rewrites this file.
version: 1
users:
  - {name: "on-call", role: approver, token_sha256: "ffb304816a1090313e833215c08dae3d209cfad1ffd1f674f0909a2ae99e1394"}
  - {name: "prometheus", role: viewer, token_sha256: "d9298a10d1b0735837dc4bd85dac641b0f3cef27a47e5d53a54f2f3f5b2fcffa"}
