"""The models that the shipped cassettes were recorded on, served by llama.cpp on this computer.

They cost nothing to run. The prices are nominal, so that the examples have a cost to gate on.
"""

from agentroute import resolve_model

SMOL_1_7B = resolve_model("smollm2-1.7b-instruct", base_url="http://127.0.0.1:8101/v1", price=(0.10, 0.40))
SMOL_3B = resolve_model("smollm3-3b", base_url="http://127.0.0.1:8811/v1", price=(0.15, 0.60))
