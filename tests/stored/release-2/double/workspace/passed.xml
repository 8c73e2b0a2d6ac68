<testsuite name="double"><testcase classname="double" name="whole"/></testsuite>
