"""What the user's program calls on the host, and what each call is for.

dispatches     the calls of compiled functions and eager ops, and which function trains or evaluates
call_tree      the calls on the user's threads, split into the loop, the user's functions and libraries
causes         labels those calls as input, evaluation, checkpoint or garbage collection
compilations   when the host traces or compiles
"""
