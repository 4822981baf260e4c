"""Snapshots of decentralised and federated algorithms, their costs and metrics."""
