version: 1
rvtools: inventory.xlsx
changes:
  timezone: Europe/Berlin
  approve: [power_on, repair]
  windows:
    - {days: mon-fri, hours: "22:00-06:00"}
    - {days: [sat, sun]}
  freezes:
    - {from: 2027-12-20, to: "2028-01-02 18:00", why: the end of the year}
    - 2028-05-01
webhook: {url: "https://chat.example.org/hooks/tonnage"}
