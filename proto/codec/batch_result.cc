#include <algorithm>

#include "codec/writes.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery::codec {
namespace {

// Fills messages, and sends each once it is large enough.
class ResultEncoder {
 public:
  ResultEncoder(Form form, absl::FunctionRef<void(v1::WriteResponse&)> emit)
      : form_(form), emit_(emit) {}

  void Run(const BatchResult& result) {
    message_.set_added(result.added);
    message_.set_skipped(result.skipped);
    AddHandles(result.spawned, [&] { return message_.mutable_spawned(); });
    for (std::uint32_t number = 0; number < result.statements.size(); ++number) {
      const StatementResult& statement = result.statements[number];
      v1::StatementPart* unused = NewPart(number);
      unused->set_touched(statement.touched);
      unused->set_cascaded(statement.cascaded);
      std::size_t warning_bytes = 0;
      for (const StatementWarning& warning : statement.warnings) {
        Encode(warning, *unused->add_warnings());
        warning_bytes += warning.message.size();
      }
      const auto part = [&] {
        return unused != nullptr ? std::exchange(unused, nullptr) : NewPart(number);
      };
      AddHandles(statement.spawned, [&] { return part()->mutable_spawned(); });
      AddRows(statement.rows, [&] { return part()->mutable_table(); });
      Grew(16 + warning_bytes);
    }
    if (!sent_ || bytes_ > 0) emit_(message_);
  }

 private:
  v1::StatementPart* NewPart(std::uint32_t number) {
    v1::StatementPart* part = message_.add_statements();
    part->set_statement(number);
    return part;
  }

  void Grew(std::size_t bytes) {
    if ((bytes_ += bytes) < internal::kChunkBytes) return;
    emit_(message_);
    message_.Clear();
    bytes_ = 0;
    sent_ = true;
  }

  void AddHandles(std::span<const Entity> handles, absl::FunctionRef<v1::Entities*()> next) {
    while (!handles.empty()) {
      const auto run =
          handles.first(std::min(handles.size(), internal::kChunkBytes / sizeof(Entity)));
      Encode(run, form_, *next());
      handles = handles.subspan(run.size());
      Grew(run.size_bytes());
    }
  }

  void AddRows(const Table& table, absl::FunctionRef<v1::Table*()> next) {
    if (table.columns.empty()) return;
    ForEachRun(table, [&](std::vector<Column>& run, std::size_t rows, std::size_t bytes) {
      Encode(run, rows, form_, *next());
      Grew(bytes + 32 * run.size());
    });
  }

  Form form_;
  absl::FunctionRef<void(v1::WriteResponse&)> emit_;
  v1::WriteResponse message_;
  std::size_t bytes_ = 0;
  bool sent_ = false;
};

}  // namespace

void Encode(const BatchResult& result, Form form,
            absl::FunctionRef<void(v1::WriteResponse&)> emit) {
  ResultEncoder(form, emit).Run(result);
}

void Decode(v1::WriteResponse& response, BatchResult& result) {
  result.revision = response.header().revision();
  result.added += response.added();
  result.skipped += response.skipped();
  AppendHandles(response.spawned(), result.spawned);
  for (v1::StatementPart& part : *response.mutable_statements()) {
    if (part.statement() == result.statements.size()) result.statements.emplace_back();
    if (part.statement() + std::size_t{1} != result.statements.size()) {
      internal::Fail(Reason::kInvalidRequest, "the results of statements came out of order");
    }
    StatementResult& statement = result.statements.back();
    statement.revision = result.revision;
    statement.touched += part.touched();
    statement.cascaded += part.cascaded();
    AppendHandles(part.spawned(), statement.spawned);
    for (const v1::Warning& warning : part.warnings())
      statement.warnings.push_back(Decode(warning));
    if (part.has_table()) internal::AppendTable(Decode(*part.mutable_table()), statement.rows);
  }
}

}  // namespace orrery::codec
