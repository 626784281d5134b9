# A highway past three low sites, with trucks that block the beam, and handovers on the way.
name: corridor
seed: 1
drops: 8
duration_s: 8      # a vehicle covers about 220 m, and so three or four cells

# Masts of 10 m stand 120 m apart, 15 m from the road and on alternate sides, so that one truck does not
# hide both neighbours. Each has a sector up the road and one down it. No vehicle is more than 70 m from
# a mast, where the uplink closes in NLOS too; what limits the links is interference.
sites:
  - {x_m: -120, y_m: 0, sectors_deg: [45, 135], downtilt_deg: 10}
  - {x_m: 0, y_m: 51, sectors_deg: [225, 315], downtilt_deg: 10}
  - {x_m: 120, y_m: 0, sectors_deg: [45, 135], downtilt_deg: 10}

channel:
  model: umi
  blockage: true   # a truck is 4 m high, and hides the mast from the lanes behind it

traffic:
  kind: highway
  ues: 10
  speed_kmh: [80, 120]
  blockers:
    trucks: 6      # in the two outer lanes
  highway:
    lanes: 6
    offset_m: 15
    length_m: 360

link:
  required_snr_db: 10
