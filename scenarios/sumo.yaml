# Traffic from SUMO around one three-sector macro site: cars, trucks and pedestrians on a small grid.
name: sumo
seed: 1
drops: 8           # the same traffic in eight radio worlds
duration_s: 7      # the file holds 30 s

sites:
  - {x_m: 0, y_m: 0, sectors_deg: [90, 210, 330]}   # on a roof beside the central junction

channel:
  model: uma
  blockage: false

traffic:
  file: sumo-fcd.xml   # from `sumo --fcd-output`; the path counts from this file's folder

link:
  required_snr_db: 10
