"""`agentroute cassette diff`: what an agent does differently, and which edit caused it."""
