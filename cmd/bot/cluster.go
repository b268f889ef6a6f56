package main

import (
	"bobbin/internal/cluster"
	"bobbin/memory"
)

// peersOf returns the other processes that share a store.
func peersOf(store memory.Store) cluster.Peers {
	if shared, ok := store.(cluster.Peers); ok {
		return shared
	}
	return cluster.Alone{}
}
