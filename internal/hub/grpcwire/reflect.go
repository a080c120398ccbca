package grpcwire

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/proto/errcode"
)

// The fields of grpc.reflection.v1, and of v1alpha, that are used here.
const (
	askFileByName   = 3
	askFileBySymbol = 4
	askServices     = 7

	tellRequest  = 2
	tellFiles    = 4
	tellServices = 6
	tellError    = 7
)

// reflect tells a client such as grpcurl which services and messages there are.
func (s *stream) reflect() error {
	for {
		req, err := readMessage(s.in)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = s.send(slices.Concat(field(tellRequest, req), answer(req)))
		}
		if err != nil {
			return err
		}
	}
}

func answer(req []byte) []byte {
	for len(req) > 0 {
		number, kind, n := protowire.ConsumeField(req)
		if n < 0 || kind != protowire.BytesType {
			break
		}
		_, _, tag := protowire.ConsumeTag(req)
		value, _ := protowire.ConsumeString(req[tag:])
		switch req = req[n:]; number {
		case askServices:
			return field(tellServices, services())
		case askFileByName:
			return describe(protoregistry.GlobalFiles.FindFileByPath(value))
		case askFileBySymbol:
			return describe(protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(value)))
		}
	}
	return failure(errcode.Unsupported, "only files, symbols and services can be asked for")
}

func services() (list []byte) {
	protoregistry.GlobalFiles.RangeFilesByPackage("coord.v1", func(f protoreflect.FileDescriptor) bool {
		for i := range f.Services().Len() {
			if name := string(f.Services().Get(i).FullName()); !rpc.IsLocal(name) && rpc.Service(name) != "SourceService" {
				list = append(list, field(1, field(1, []byte(name)))...)
			}
		}
		return true
	})
	return list
}

// describe answers with the file of d. Clients ask for its imports themselves.
func describe(d protoreflect.Descriptor, err error) []byte {
	var file []byte
	if err == nil {
		file, err = encoded(d.ParentFile())
	}
	if err != nil {
		return failure(errcode.NotFound, "no such file or symbol")
	}
	return field(tellFiles, field(1, file))
}

// encoded returns a file's descriptor as its generated messages hold it. Package
// protodesc would do that too, but adds a tenth to every start of the binary.
func encoded(file protoreflect.FileDescriptor) ([]byte, error) {
	if file.Messages().Len() == 0 {
		return nil, protoregistry.NotFound
	}
	first, err := protoregistry.GlobalTypes.FindMessageByName(file.Messages().Get(0).FullName())
	if err != nil {
		return nil, err
	}
	generated, ok := first.Zero().Interface().(interface{ Descriptor() ([]byte, []int) })
	if !ok {
		return nil, protoregistry.NotFound
	}
	zipped, _ := generated.Descriptor()
	plain, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(plain)
}

func failure(code errcode.Code, text string) []byte {
	status := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(code))
	return field(tellError, append(status, field(2, []byte(text))...))
}

func field(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}
