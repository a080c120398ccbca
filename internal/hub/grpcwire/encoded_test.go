package grpcwire

import (
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestEveryFileIsEncodedAsProtodescWould(t *testing.T) {
	api := new(coordv1.Caller).ProtoReflect().Descriptor().ParentFile().Package()
	protoregistry.GlobalFiles.RangeFilesByPackage(api, func(file protoreflect.FileDescriptor) bool {
		data, err := encoded(file)
		var got descriptorpb.FileDescriptorProto
		if err != nil || proto.Unmarshal(data, &got) != nil || !proto.Equal(&got, protodesc.ToFileDescriptorProto(file)) {
			t.Errorf("%s is encoded wrongly (error: %v)", file.Path(), err)
		}
		return true
	})
}
