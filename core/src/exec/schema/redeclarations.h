// The changes of schema that leave a type's fields and values as they are.

#pragma once

#include <string>

#include "storage/write/transaction.h"

namespace orrery::internal {

// `type` must be a copy of the current type, not the catalog's entry.

// Fails with kAlreadyExists if an index has that name.
void AddIndex(Transaction& transaction, const ComponentType& type, IndexDeclaration index);
void DropIndex(Transaction& transaction, const ComponentType& type, const std::string& name);

void AddCheck(Transaction& transaction, const ComponentType& type, CheckDeclaration check);
void DropCheck(Transaction& transaction, const ComponentType& type, const std::string& name);

void SetOptions(Transaction& transaction, const ComponentType& type, ComponentOptions options);

// Also renames the type in its checks, and in the kinds, systems and routines that name it.
void RenameType(Transaction& transaction, const ComponentType& type, const std::string& name);

// For an ALTER of a field. A rename updates the indexes and checks that name the field, and a drop
// fails if there are any.
void FollowFieldRename(Schema& schema, const std::string& from, const std::string& to);
void ExpectFieldUnused(const Schema& schema, const std::string& field);

}  // namespace orrery::internal
