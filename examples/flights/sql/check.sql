select count(*) as flights_of_unknown_airlines
from flights left join airlines using (carrier)
where airline is null
