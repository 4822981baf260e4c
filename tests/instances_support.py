"""Small files in each format, and the ways in which other systems save them."""

import pytest

import pytest_heurbench as hb

RECTANGLE = """\
NAME : rectangle
COMMENT : three by four
TYPE : TSP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 3 0
3 3 4
4 0 4
EOF
"""
ONE_WAY = """\
TYPE: ATSP
DIMENSION: 3
EDGE_WEIGHT_TYPE: EXPLICIT
EDGE_WEIGHT_FORMAT: FULL_MATRIX
EDGE_WEIGHT_SECTION
9999 1 20
30 9999 2
4 50 9999
"""
DELIVERIES = """\
NAME : deliveries
TYPE : CVRP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 0 0
2 3 0
3 3 4
4 -1 -1
DEMAND_SECTION
1 0
2 4
3 6
4 5
DEPOT_SECTION
1
-1
EOF
"""
ROUTES = "Route #1: 1 2\nRoute #2: 3\nCost 14\n"
SHOP = "# two jobs\n2 2\n0 3 1 2\n1 4 0 1\n"
ITEMS = "3 50\n60 10\n100 20\n120 30\n0 1 1\n"
NUMBERED_ITEMS = "3\n0 60 10\n1 100 20\n2 120 30\n50\n"

SAMPLES = {
    "tsp": (hb.read_tsplib, RECTANGLE),
    "atsp": (hb.read_tsplib, ONE_WAY),
    "cvrp": (hb.read_cvrplib, DELIVERIES),
    "jobshop": (hb.read_jobshop, SHOP),
    "knapsack": (hb.read_knapsack, ITEMS),
    "numbered knapsack": (hb.read_knapsack, NUMBERED_ITEMS),
}
TABLES = [
    "name,lb,ub\na,1,2\nb,,3.5\n",
    "a : 2\nb : [1,3]\n",
    "=opt= a 2\n=best= b 3\n=inf= c\n",
    '[{"name": "a", "optimum": 2}, {"name": "b", "bounds": {"lower": 1, "upper": 3}}]',
    "| Instance | BKS |\n| --- | --- |\n| a | 2\\* |\n| b | [3](b.sol) |\n",
    'Results\n\nInstance;UB;Opt\n"a";1.234,5;yes\nb;3;no\n',
    "a 2 *\nb 3 -\n",
]
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "stray spaces": lambda text: " " + text.replace(" ", " \t ").replace("\n", "  \n "),
    "empty lines": lambda text: "\n" + text.replace("\n", "\n\n \n"),
    "no last line end": str.rstrip,
}


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def refused(pattern):
    return pytest.raises(hb.InputError, match=pattern)
