/* The scripts, styles and markup that build-aux/embed compiles in. */
#pragma once

extern const char op_page_body[], op_page_style[], op_page_script[];
extern const char op_svg_style[], op_svg_script[];
