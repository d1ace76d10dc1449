"""tau2-bench's retail domain as a suite (`retail`), and a proof of it on scripted models (`prove`)."""
