// Converts between the messages of reads.proto and core types.

#pragma once

#include "codec/data.h"
#include "orrery/internal/scan.h"
#include "orrery/v1/reads.pb.h"

namespace orrery::codec {

void Encode(const Filter& filter, const Seen& seen, v1::Filter& out);
Filter Decode(const v1::Filter& filter);

void Encode(const internal::Projection& projection, const Seen& seen, v1::Projection& out);
internal::Projection Decode(const v1::Projection& projection);

void Encode(const internal::ScanSpec& spec, const Seen& seen, v1::Selection& out);
internal::ScanSpec Decode(const v1::Selection& selection);

void Encode(internal::ComponentRows& component, std::size_t rows, Form form,
            v1::ComponentRows& out);
internal::ComponentRows Decode(v1::ComponentRows& component, std::size_t rows);

// The entities and components of a ScanResponse or a GetResponse.
using RepeatedRows = google::protobuf::RepeatedPtrField<v1::ComponentRows>;
void Encode(internal::RowChunk& chunk, Form form, v1::Entities& entities, RepeatedRows& components);
internal::RowChunk Decode(const v1::Entities& entities, RepeatedRows& components);

// Emits at least one message, without headers.
void Encode(const ComponentChanges& changes, Form form,
            absl::FunctionRef<void(v1::GetChangesResponse&)> emit);
// Appends the contents of one message to `changes`.
void Decode(const v1::GetChangesResponse& response, ComponentChanges& changes);

}  // namespace orrery::codec
