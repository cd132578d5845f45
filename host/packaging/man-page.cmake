# Writes the manual page OUTPUT from perflua.1.in and what PROGRAM prints for --help.

function(help_as_roff result)
  execute_process(COMMAND ${PROGRAM} ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REPLACE "\\" "\\e" text "${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REPLACE "'" "\\(aq" text "${text}")
  string(REPLACE "`" "\\(ga" text "${text}")
  string(REPLACE "\n." "\n\\&." text "${text}")
  string(REGEX REPLACE "\n( +)(\\\\-[^ \n]+)" "\n\\1\\\\fB\\2\\\\fR" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

help_as_roff(overview)
string(REGEX MATCHALL "\n  [a-z]+ " names "${overview}")
foreach(name ${names})
  string(STRIP ${name} name)
  help_as_roff(help ${name})
  string(APPEND COMMANDS ".SS ${name}\n.nf\n${help}.fi\n")
endforeach()
string(STRIP "${COMMANDS}" COMMANDS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/perflua.1.in ${OUTPUT} @ONLY)
file(TOUCH ${OUTPUT}) # configure_file leaves an unchanged file older than the program
