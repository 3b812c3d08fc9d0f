set pagination off
set confirm off
set debuginfod enabled off
set auto-load python-scripts off
set print thread-events off
set debug-file-directory @DEBUG@
target remote @SOCKET@
continue
while $_isvoid($_exitcode) && $_isvoid($_exitsignal)
  backtrace
  if @INTERACTIVE@
    loop_break
  end
  continue
end
