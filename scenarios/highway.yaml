# One macro sector beside a six-lane road, with a steady 16 vehicles in the cell.
name: highway
seed: 1
drops: 12          # independent worlds; the intervals are taken over them
duration_s: 5      # of each drop

radio:
  carrier_hz: 28e9
  element: 3gpp    # TR 38.901 Table 7.3-1
  noise_figure_db: 7

sites:
  - {x_m: 0, y_m: 0, sectors_deg: [90]}   # a 25 m mast that faces north, towards the road

channel:
  model: uma
  release: "19.2"
  los: auto        # LOS and NLOS as the model gives them
  blockage: false

traffic:
  kind: highway
  ues: 16                # one enters as one leaves
  speed_kmh: [80, 120]   # or one number
  highway:
    lanes: 6             # three each way
    offset_m: 40         # from the mast to the near edge
    length_m: 175        # what the 120 degree sector sees of the road's middle

link:
  required_snr_db: 10
