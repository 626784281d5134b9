# A highway past three low sites, with trucks that block the beam, and handovers on the way.
name: corridor
seed: 1
drops: 8
duration_s: 8      # a vehicle covers about 220 m, and so two to three cells

# Masts of 10 m stand 150 m apart. Each has a sector up the road and one down it, so no vehicle is more
# than about 85 m from a mast, where the uplink still closes in NLOS.
sites:
  - {x_m: -150, y_m: 0, sectors_deg: [45, 135], downtilt_deg: 8}
  - {x_m: 0, y_m: 0, sectors_deg: [45, 135], downtilt_deg: 8}
  - {x_m: 150, y_m: 0, sectors_deg: [45, 135], downtilt_deg: 8}

channel:
  model: umi
  blockage: true   # a truck is 4 m high, and hides the mast from the lanes behind it

traffic:
  kind: highway
  ues: 10
  speed_kmh: [80, 120]
  blockers:
    trucks: 8      # in the two outer lanes
  highway:
    lanes: 6
    offset_m: 20
    length_m: 450

link:
  required_snr_db: 10
