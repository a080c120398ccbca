package meter

import (
	"bufio"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"syscall"

	"github.com/agentcoord/coord/internal/editors"
)

const (
	bufferSize = 128 << 10
	// sampleSize is how many bytes at either end a fingerprint covers.
	sampleSize = 1 << 10
)

// readLines reads a transcript from where the last read has stopped. If what was read then is
// no longer there, it starts again. It was first found at path, and is now at place.
func (r *round) readLines(ctx context.Context, c *conversation, format editors.UsageFormat, path, place string) error {
	file := c.progress.Files[path]
	file.Trouble = unopenedReason // This stays as a gap, unless the file can be read.
	// Without O_NONBLOCK, a FIFO that has just taken the file's place would wait for a writer.
	f, err := os.OpenFile(place, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if err := r.refreshStints(ctx, c); err != nil {
		return err
	}

	if info.Size() < file.Offset || fingerprint(f, file.Offset) != file.Fingerprint {
		file.Rewritten = file.Rewritten || file.Lost || c.mayHaveUnread()
		file.startAgain()
	} else if file.Lost {
		file.startAgain()
	}
	if r.buffer == nil {
		r.buffer = bufio.NewReaderSize(nil, bufferSize)
	}
	r.buffer.Reset(io.NewSectionReader(f, file.Offset, info.Size()-file.Offset))
	if err := r.countLines(ctx, c, format, path); err != nil {
		return err
	}

	file.Fingerprint = fingerprint(f, file.Offset)
	file.Size = info.Size()
	file.Modified = info.ModTime().UnixNano()
	return nil
}

// countLines reads the buffer to its end, and moves the offset past each whole line.
func (r *round) countLines(ctx context.Context, c *conversation, format editors.UsageFormat, path string) error {
	file := c.progress.Files[path]
	var line outline
	for ctx.Err() == nil {
		size, err := line.readFrom(r.buffer)
		isLast := errors.Is(err, io.EOF)
		switch {
		case err != nil && !isLast:
			file.Trouble = unopenedReason
			return nil
		case isLast && !line.isBlank() && !line.isObject():
			file.Trouble = cutShortReason // The rest may yet be written.
			return nil
		}

		responses, err := line.responses(format)
		if err != nil {
			file.Unreadable = true
		}
		file.Foreign = file.Foreign && len(responses) == 0 && !editors.MayBePrompt(line.kept)
		for _, response := range responses {
			if err := r.count(ctx, c, file, response, c.seen.stintOfLine(path, file.Offset)); err != nil {
				return err
			}
		}
		file.Offset += size
		if isLast {
			file.Trouble = ""
			return nil
		}
	}
	return ctx.Err()
}

// fingerprint returns a checksum of the first and the last bytes before an offset. It is 0 at the start.
func fingerprint(f io.ReaderAt, offset int64) uint32 {
	size := min(offset, sampleSize)
	sample := make([]byte, 2*size)
	// What cannot be read stays zero, which changes the checksum.
	_, _ = f.ReadAt(sample[:size], 0)
	_, _ = f.ReadAt(sample[size:], offset-size)
	return crc32.ChecksumIEEE(sample)
}
