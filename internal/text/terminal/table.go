package terminal

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	// columnGap is the number of spaces between two columns.
	columnGap = 2
	// minColumnWidth is the width below which no column is cut.
	minColumnWidth = 8
)

// Table collects rows and prints them aligned. Unlike text/tabwriter it knows
// wide characters and colour, and cuts its widest columns to fit the terminal.
type Table struct {
	screen *Screen
	rows   [][]Styled
	widths []int
}

// Table starts a table. With no headings it has no first line.
func (s *Screen) Table(headings ...string) *Table {
	t := &Table{screen: s}
	if len(headings) > 0 {
		cells := make([]any, len(headings))
		for i, heading := range headings {
			cells[i] = Bold.Of(heading)
		}
		t.Row(cells...)
	}
	return t
}

// Row adds a row. A cell is a [Styled] or anything that fmt prints.
func (t *Table) Row(cells ...any) {
	row := make([]Styled, len(cells))
	for i, cell := range cells {
		style, value := splitStyle(cell)
		row[i] = style.Of(CleanLine(fmt.Sprint(value)))
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], displayWidth(row[i].text))
	}
	t.rows = append(t.rows, row)
}

// Print writes the table.
func (t *Table) Print() {
	t.fitWidths(t.widths)
	t.write()
}

// PrintKeepingLast is [Table.Print] that never cuts the last column, for commands that are to be copied.
func (t *Table) PrintKeepingLast() {
	t.fitWidths(t.widths[:max(len(t.widths)-1, 0)])
	t.write()
}

func (t *Table) write() {
	var out strings.Builder
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			text := clip(cell.text, t.widths[i])
			line.WriteString(t.screen.paint(cell.style, text))
			line.WriteString(strings.Repeat(" ", t.widths[i]-displayWidth(text)+columnGap))
		}
		out.WriteString(strings.TrimRight(line.String(), " "))
		out.WriteByte('\n')
	}
	_, _ = io.WriteString(t.screen, out.String())
}

// fitWidths narrows the widest columns until the table fits the screen, if it can. Narrowable is
// the part of t.widths that it may change.
func (t *Table) fitWidths(narrowable []int) {
	if t.screen.width <= 0 || len(narrowable) == 0 {
		return
	}
	total := columnGap * (len(t.widths) - 1)
	for i, width := range t.widths {
		t.widths[i] = min(width, t.screen.width)
		total += t.widths[i]
	}

	for total > t.screen.width {
		widest := slices.Index(narrowable, slices.Max(narrowable))
		if t.widths[widest] <= minColumnWidth {
			return
		}
		t.widths[widest]--
		total--
	}
}
