format: 1
name: released
seed: 1
drops: 2
duration_s: 0.3
slot_s: 0.01
context: given
policies:
- persistence
- exhaustive
radio:
  carrier_hz: 28000000000.0
  subcarriers: 60
  subcarrier_spacing_hz: 120000.0
  antennas: 64
  m: 2
  codebook: centred
  rf_chains: 8
  element: 3gpp
  ue_power_dbm: 23.0
  noise_dbm: -123.0
  noise_figure_db: 7.0
sites:
- x_m: 0.0
  y_m: 0.0
  height_m: 25.0
  sectors_deg:
  - 90.0
  downtilt_deg: 12.0
channel:
  model: uma
  release: '19.2'
  los: auto
  segment_m: 20.0
  blockage: false
  in_car_loss: false
  nearest_sites: 7
traffic:
  kind: highway
  ues: 2
  speed_kmh:
  - 80.0
  - 120.0
  ue_height_m: 1.5
  blockers:
    cars: 0
    trucks: 0
    pedestrians: 0
  highway:
    length_m: 175.0
    offset_m: 40.0
    lanes: 6
    lane_width_m: 3.5
  scatter:
    distance_m:
    - 30.0
    - 100.0
    azimuth_deg:
    - -60.0
    - 60.0
    track_slots: 11
  streets:
    graph: null
    columns: 4
    rows: 4
    block_m: 80.0
    pedestrian_share: 0.0
    stop_share: 0.3
    stop_s:
    - 2.0
    - 10.0
  file: null
  start_s: null
  ue_share: 1.0
  radius_m: null
  max_gap_s: null
  coordinates: auto
  origin_lon_lat: null
sounding:
  period_ms: 20.0
  beams: 16
  pattern: rotating
  report: pilots
  airtime_cap: 0.5
  commit_delay_ms: 0.0
adaptive:
  sounding_price_db: 1.25
  choose_beams: true
exhaustive:
  period_ms: 20.0
  delay_ms: 0.0
  rf_chains: 1
ssb:
  period_ms: 20.0
link:
  required_snr_db: 10.0
  load: 0.5
  downlink_power_dbm: 40.0
  downlink_bandwidth_hz: 80000000.0
  ue_noise_figure_db: 10.0
procedures:
  enabled: true
  beam_failure:
    threshold_db: -4.0
    period_ms: 10.0
    max_count: 4
    timer_periods: 4
    reset_on_beam_switch: false
    candidate_db: -2.0
    attempt_ms: 40.0
    max_attempts: 5
  radio_link:
    q_out_db: -8.0
    q_in_db: -6.0
    out_window_ms: 200.0
    in_window_ms: 100.0
    n310: 1
    n311: 1
    t310_ms: 1000.0
    t311_ms: 3000.0
    reestablishment_ms: 222.0
  handover:
    offset_db: 2.0
    hysteresis_db: 1.0
    time_to_trigger_ms: 80.0
    filter_k: 4
    filter_period_ms: 480.0
    preparation_ms: 50.0
    interruption_ms: 62.0
    fails_during_t310: true
