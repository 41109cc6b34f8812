/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

int plan_main(int argc, char **argv);
int exec_main(int argc, char **argv);
int show_main(int argc, char **argv);
int audit_main(int argc, char **argv);
int report_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
