// The changes of schema that leave a type's fields and values as they are.

#pragma once

#include <string>

#include "storage/write/transaction.h"

namespace orrery::internal {

// These take a copy of the type as it is.

// Fails with kAlreadyExists if an index has that name.
void AddIndex(Transaction& transaction, const ComponentType& type, IndexDeclaration index);
void DropIndex(Transaction& transaction, const ComponentType& type, const std::string& name);

void AddCheck(Transaction& transaction, const ComponentType& type, CheckDeclaration check);
void DropCheck(Transaction& transaction, const ComponentType& type, const std::string& name);

void SetOptions(Transaction& transaction, const ComponentType& type, ComponentOptions options);

// Its checks, and the kinds and systems that name it, follow.
void RenameType(Transaction& transaction, const ComponentType& type, const std::string& name);

// For an ALTER of a field: the indexes and checks that name it follow a rename, and refuse a drop.
void FollowFieldRename(Schema& schema, const std::string& from, const std::string& to);
void ExpectFieldUnused(const Schema& schema, const std::string& field);

}  // namespace orrery::internal
