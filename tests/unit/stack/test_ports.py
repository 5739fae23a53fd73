from headrace_stack.ports import Ports


def test_a_kept_port_is_used_again_unless_the_user_has_asked_for_it():
    kept = {}
    with Ports(kept) as ports:
        port = ports.choose("postgres")
    with Ports(kept) as ports:
        assert ports.choose("postgres") == port
    with Ports(kept) as ports:
        assert ports.demand(port) == port
        assert ports.choose("postgres") != port
