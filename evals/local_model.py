"""The model that the shipped cassettes were recorded on, served by llama.cpp on this computer.

It costs nothing to run. The price is nominal, so that the examples have a cost to gate on.
"""

from agentroute import resolve_model

SMOL_3B = resolve_model("smollm3-3b", base_url="http://127.0.0.1:8811/v1", price=(0.15, 0.60))
