package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func benchReservations(ctx context.Context, b *bench) error {
	m, err := b.newMachine(ctx)
	if err != nil {
		return err
	}
	if err := m.Coord(ctx, "who"); err != nil { // which starts the daemon
		return err
	}
	client, err := m.client(agentsocket.Options{Name: "editor"})
	if err != nil {
		return err
	}
	defer client.Close()
	files := client.Reservations()

	operations := []struct {
		name string
		run  func() error
	}{
		{"reserve and release", func() error {
			_, err := files.Reserve(ctx, &coordv1.ReserveRequest{Paths: []string{"pkg/p7/new/*.go"}})
			if err == nil {
				_, err = files.ReleaseFiles(ctx, &coordv1.ReleaseFilesRequest{Paths: []string{"pkg/p7/new/*.go"}})
			}
			return err
		}},
		{"check an edit", func() error {
			_, err := files.CheckEdit(ctx, &coordv1.CheckEditRequest{Paths: []string{"pkg/p7/file7.go"}})
			return err
		}},
	}
	few, many := b.scale(1000), b.scale(10_000)
	medians := make([][]float64, len(operations))
	for _, fill := range [][2]int{{0, few}, {few, many}} {
		if err := seedReservations(ctx, files, fill[0], fill[1]); err != nil {
			return err
		}
		for i, op := range operations {
			times, err := sample(b.scale(500), op.run)
			if err != nil {
				return err
			}
			medians[i] = append(medians[i], times.median())
		}
	}
	for i, op := range operations {
		observed(op.name+", 10,000 reservations", medians[i][1], "ms")
		atMost(op.name+", 10,000 reservations against 1,000", medians[i][1]/medians[i][0], 2, "×")
	}
	return nil
}

// seedReservations has 30 agents reserve globs in 100 folders.
func seedReservations(ctx context.Context, files coordv1.DRPCReservationServiceClient, from, to int) error {
	const batch = 100
	for ; from < to; from += batch {
		req := &coordv1.ReserveRequest{Caller: &coordv1.Caller{Name: fmt.Sprint("agent", from/batch%30)}}
		for n := from; n < min(from+batch, to); n++ {
			req.Paths = append(req.Paths, fmt.Sprintf("pkg/p%d/file%d.*", n%100, n))
		}
		resp, err := files.Reserve(ctx, req)
		if err != nil {
			return err
		}
		if len(resp.GetConflicts()) > 0 {
			return errors.New(resp.GetExplanation())
		}
	}
	return nil
}
