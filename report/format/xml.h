/* What the two halves of the XML report share. */
#pragma once

#include "report/format/format.h"
#include "report/group/order.h"

void op_xml_attribute(FILE *out, const char *name, const char *value);
/* Processes or binaries with their symbols, and then the tables that those refer to. */
void op_xml_write_rows(const struct op_rows *rows, FILE *out);
