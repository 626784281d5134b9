import networkx as nx
import numpy as np
import pytest

from twin.errors import InputError
from twin.mobility.traffic import movers
from twin.scenario.schema import Scenario


def drive(tmp_path, graph, **traffic):
    path = tmp_path / "roads.graphml"
    if isinstance(graph, str):
        path.write_text(graph)
    else:
        nx.write_graphml(graph, path)
    traffic = {"kind": "streets", "ues": 4, "streets": {"graph": path}, **traffic}
    return list(movers(Scenario(duration_s=60, traffic=traffic), 0))


def road(kind, points, axes=("x", "y"), **edge):
    graph = kind()
    for name, point in enumerate(points):
        graph.add_node(name, **dict(zip(axes, point, strict=True)))
    nx.add_path(graph, range(len(points)), **edge)
    return graph


def lanes(tracks):
    return {(round(track.xy_m[0, 1], 2), np.sign(track.xy_m[-1, 0] - track.xy_m[0, 0])) for track in tracks}


def test_an_undirected_road_is_driven_both_ways_on_the_right(tmp_path):
    assert lanes(drive(tmp_path, road(nx.Graph, [(0, 50), (100, 50)]))) == {(48.25, 1), (51.75, -1)}


def test_one_way_roads_are_driven_one_way(tmp_path):
    points = [(0, 50), (100, 50)]
    assert lanes(drive(tmp_path, road(nx.DiGraph, points))) == {(48.25, 1)}
    assert lanes(drive(tmp_path, road(nx.Graph, points, oneway=True, to=0, **{"from": 1}))) == {(51.75, -1)}


def test_osmnx_graph_with_degrees_bends_and_a_speed_limit(tmp_path):
    # At 60° north a degree is 55,800 m east and 111,412 m north.
    bend = "LINESTRING (10 60, 10.002 60, 10.002 60.001)"
    graph = road(nx.MultiDiGraph, [("10", "60"), ("10.002", "60.001")], geometry=bend, maxspeed="10 mph")
    graph.graph["crs"] = "epsg:4326"
    whole = next(track for track in drive(tmp_path, graph, origin_lon_lat=[10, 60]) if track.first_slot)
    assert np.allclose(whole.xy_m[[0, -1]], [(0, -1.75), (111.6 + 1.75, 111.4)], atol=0.15)
    assert whole.travelled_m[-1] == pytest.approx(223, abs=2)
    assert whole.step_m(whole.slot).max() * 360 == pytest.approx(16.09, abs=0.05)


def test_lon_and_lat_are_centred_on_the_origin(tmp_path):
    tracks = drive(tmp_path, road(nx.Graph, [(10.0, 60.0), (10.002, 60.0)], ("lon", "lat")))
    x_m = np.concatenate([track.xy_m[:, 0] for track in tracks])
    assert (x_m.min(), x_m.max()) == pytest.approx((-55.8, 55.8), abs=0.15)


def test_nodes_at_one_place_and_hairpins_do_no_harm(tmp_path):
    points = [(0, 0), (0, 0), (30, 0), (30, 0), (0, 0), (0, 0.2), (2000, 0)]
    tracks = drive(tmp_path, road(nx.Graph, points), blockers={"pedestrians": 3, "trucks": 3})
    assert all(track.step_m(track.slot).max() * 360 < 51 for track in tracks)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.path_graph(2), "node '0' has no position"),
        (road(nx.Graph, [(0, 0)]), "no road"),
        (road(nx.Graph, [(0.0, 0.0), (np.nan, 9.0)]), "node '1'"),
        (road(nx.Graph, [(0, 0), (90, 0)], oneway=True), "save the graph as directed"),
        (road(nx.Graph, [(0, 0), (90, 0)], geometry="POINT (1 2)"), "LINESTRING"),
        (road(nx.Graph, [(11.1, 46.0), (11.2, 46.0)]), "traffic.coordinates"),
        (road(nx.Graph, [(650_000, 5_000_000), (650_300, 5_000_000)]), "x 650000 to 650300 m"),
        ("<graphml><graph>", "cannot be read as GraphML"),
    ],
)
def test_an_unusable_graph_is_refused_by_name(tmp_path, graph, message):
    with pytest.raises(InputError, match=f"roads.graphml.*{message}"):
        drive(tmp_path, graph)
